"""Prints what cloud-init makes of the base64 user-data on stdin. It runs no module, and writes only in DIRECTORY.

Usage: merge-user-data.py NODE_ROOT DIRECTORY
"""

import base64
import json
import sys
import types

from cloudinit import handlers, helpers, user_data, util
from cloudinit.distros import ug_util
from cloudinit.handlers.cloud_config import CloudConfigPartHandler

node_root, directory = sys.argv[1:]
datasource = types.SimpleNamespace(get_instance_id=lambda: "sample")
paths = helpers.Paths({"cloud_dir": directory, "run_dir": directory}, datasource)
merger = CloudConfigPartHandler(paths)
script_names = []


def handle_part(_: None, filename: str, payload: str, headers: dict[str, str]) -> None:
    content_type = headers["Content-Type"]
    if content_type == "text/cloud-config":
        merger.handle_part(None, content_type, filename, payload, None, headers)
    elif content_type == "text/x-shellscript":
        script_names.append(filename)


handlers.walk(user_data.UserDataProcessor(paths).process(base64.b64decode(sys.stdin.read())), handle_part, None)
image_config = util.read_conf(f"{node_root}/etc/cloud/cloud.cfg")
config = util.mergemanydict([merger.cloud_buf, image_config])
distro = types.SimpleNamespace(get_default_user=lambda: image_config["system_info"]["default_user"])
result = {
    "config": merger.cloud_buf,
    "ignoredParts": merger.error_file_names,
    "scriptNames": sorted(script_names),
    "commands": {key: util.shellify(config[key]) for key in ("bootcmd", "runcmd") if key in config},
}
result = json.loads(json.dumps(result))  # The next call modifies the configuration.
users, _ = ug_util.normalize_users_groups(config, distro)
json.dump({**result, "users": sorted(users), "defaultUser": ug_util.extract_default(users)[0]}, sys.stdout)
