# The stack that `npm start` brings up in the lab. For a real cloud, see the README.
config:
  openstack-k8s:kubernetesVersion: 1.37.4
  openstack-k8s:image: debian-13
  openstack-k8s:flavor: m1.small
  openstack-k8s:api:
    allowedCidrs: [203.0.113.0/24]
  openstack-k8s:controlPlane:
    count: 3
  openstack-k8s:minionPools:
    default:
      count: 2
  # The lab has no way out. The rest points at its mirrors, which hold its own builds.
  openstack-k8s:mirrors:
    files: http://203.0.113.1:8080
    checksums: mirror
    apt: http://203.0.113.1:8080/debian
    registries:
      default: http://203.0.113.1:5000
  openstack-k8s:network:
    blockedCidrs: [203.0.113.2/32] # stands in for the metadata service
  openstack-k8s:addons:
    ingress:
      gatewayApi: {sha256: 54f9bea5bb817bb0698ef606cf0dccfee4bbd0424cf204ecd6a74c9b265eba94}
encryptionsalt: v1:lDbzwzT8QWg=:v1:MHX8HC2mO1NZoIGr:QRCrX4+FMRlLzX+D/kto0QEUusLP7w==
