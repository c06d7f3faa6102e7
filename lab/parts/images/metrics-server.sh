needs=(programs/cluster)
inputs=(lib/image.sh)

build() {
  local programs=${built[programs/cluster]}
  add "$programs/bin/metrics-server" /metrics-server
  publish '{Entrypoint: ["/metrics-server"], User: "65534"}' \
    "metrics-server/metrics-server:$(< "$programs/versions/metrics-server")"
}
