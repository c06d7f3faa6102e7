# shellcheck shell=bash
# The region RegionTls: each API again, 10000 ports higher, under a CA that lasts as long as the lab.

create_certificates() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365)
  "${new[@]}" -subj '/CN=Lab CA' -addext keyUsage=critical,keyCertSign -keyout /run/ca.key -out /state/ca.crt
  "${new[@]}" -subj '/CN=Lab APIs' -CA /state/ca.crt -CAkey /run/ca.key -keyout /run/api.key -out /run/api.crt \
    -addext basicConstraints=CA:false -addext extendedKeyUsage=serverAuth -addext subjectAltName=IP:203.0.113.1
}

start_tls() {
  create_certificates
  start tls nginx -e stderr -c /lab/cloud/tls.conf
}
