# yaml-language-server: $schema=stack.schema.json
# Production. Put in your cloud's names and your own addresses, and set up backups: see docs/operations.md.
config:
  openstack:cloud: prod # the entry in clouds.yaml
  openstack-k8s:protect: true # `pulumi destroy` is refused; nodes still roll
  openstack-k8s:kubernetesVersion: 1.37.4
  openstack-k8s:image: debian-13
  openstack-k8s:flavor: m1.large
  openstack-k8s:api:
    allowedCidrs:
      - 198.51.100.0/24 # operators
      - 192.0.2.10/32 # the runner of previews
    audit: {enabled: true}
  openstack-k8s:podSecurity: {enforce: baseline, warn: restricted}
  openstack-k8s:kubelet:
    config: {seccompDefault: true}
  openstack-k8s:controlPlane:
    count: 3
    availabilityZones: [az1, az2, az3]
    rootVolume: {sizeGiB: 40}
    apiServer:
      arguments: # for the CIS benchmark: see docs/security.md
        audit-log-maxage: 30
        audit-log-maxbackup: 10
        service-account-extend-token-expiration: false
  openstack-k8s:minionPools:
    default:
      count: 6
      maxUnavailable: 2
      availabilityZones: [az1, az2, az3]
      rootVolume: {sizeGiB: 80}
  openstack-k8s:addons:
    dns: {replicas: 3}
    ingress: {replicas: 3}
    monitoring: {replicas: 2}
