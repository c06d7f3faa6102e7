# yaml-language-server: $schema=stack.schema.json
# A small copy of prod, which takes each change first. Put in your cloud's names and your own addresses.
config:
  openstack:cloud: staging # the entry in clouds.yaml
  openstack-k8s:kubernetesVersion: 1.37.4
  openstack-k8s:image: debian-13
  openstack-k8s:flavor: m1.medium
  openstack-k8s:api:
    allowedCidrs:
      - 198.51.100.0/24 # operators
      - 192.0.2.10/32 # the runner of previews
  openstack-k8s:controlPlane:
    count: 3
  openstack-k8s:minionPools:
    default:
      count: 2
  openstack-k8s:addons:
    ingress:
      allowedCidrs: [198.51.100.0/24]
    monitoring: true
