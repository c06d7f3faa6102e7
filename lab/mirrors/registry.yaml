version: "0.1"
log:
  level: error
http:
  addr: 0.0.0.0:5000
storage:
  filesystem:
    rootdirectory: /state/registry
