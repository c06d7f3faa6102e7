"""Runs the controller manager natively, with the flags of kubeadm's static pod. Usage: MANIFEST CREDENTIAL..."""

import os
import pathlib
import sys

import yaml

directory = pathlib.Path(os.environ["CREDENTIALS_DIRECTORY"])
copies = {path: str(directory / pathlib.Path(path).name) for path in sys.argv[1:]}
pod = yaml.safe_load(pathlib.Path(copies[sys.argv[1]]).read_text())
flags = (flag.partition("=") for flag in pod["spec"]["containers"][0]["command"])
command = [name + sign + copies.get(value, value) for name, sign, value in flags]
os.execv("/usr/local/bin/kube-controller-manager", command)
