# The passwords guard nothing: the lab has no route in or out.
clouds:
  admin:
    region_name: RegionOne
    auth:
      auth_url: http://203.0.113.1:5001/v3
      username: admin
      password: admin
      project_name: admin
      user_domain_name: Default
      project_domain_name: Default
  demo:
    region_name: RegionOne
    auth:
      auth_url: http://203.0.113.1:5001/v3
      username: demo
      password: demo
      project_name: demo
      user_domain_name: Default
      project_domain_name: Default
  reader:
    region_name: RegionOne
    auth:
      auth_url: http://203.0.113.1:5001/v3
      username: reader
      password: reader
      project_name: demo
      user_domain_name: Default
      project_domain_name: Default
  other:
    region_name: RegionOne
    auth:
      auth_url: http://203.0.113.1:5001/v3
      username: other
      password: other
      project_name: other
      user_domain_name: Default
      project_domain_name: Default
  demo-tls:
    region_name: RegionTls
    cacert: /state/ca.crt # `lab up` fills in the path
    auth:
      auth_url: https://203.0.113.1:15001/v3
      username: demo
      password: demo
      project_name: demo
      user_domain_name: Default
      project_domain_name: Default
