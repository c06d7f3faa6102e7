-- What the APIs would record only with the compute and volume services running.

use nova_api;
insert into host_mappings (cell_id, host)
  select id, host
  from cell_mappings, (select 'cloud' as host union select 'cloud-az1' union select 'cloud-az2') as hosts
  where name = 'cell1';
insert into aggregates (created_at, uuid, name)
  values (now(), uuid(), 'nova'), (now(), uuid(), 'az1'), (now(), uuid(), 'az2');
insert into aggregate_hosts (aggregate_id, host) select id, replace(concat('cloud-', name), '-nova', '') from aggregates;
insert into aggregate_metadata (aggregate_id, `key`, value) select id, 'availability_zone', name from aggregates;

use cinder;
update volume_types set name = 'standard', description = null where name = '__DEFAULT__';
insert into volume_types (created_at, id, name, is_public, deleted) values (now(), uuid(), 'fast', true, false);
