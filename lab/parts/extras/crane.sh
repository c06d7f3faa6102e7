# A registry client.

build() {
  local prefix
  prefix=$(conda_prefix crane)
  install -Dt "$out/clients" "$prefix/bin/crane"
}
