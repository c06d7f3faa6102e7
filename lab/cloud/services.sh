# shellcheck shell=bash
# How OpenStack's services start, for both seed.sh and run.sh. Logs go to /state/log.
# shellcheck source=lab/cloud/configure.sh
. /lab/cloud/configure.sh
# shellcheck source=lab/cloud/ovn.sh
. /lab/cloud/ovn.sh

export PYTHONPATH=/lab/cloud
mysql=(--no-defaults --datadir=/state/mysql --innodb-log-file-size=16M --innodb-file-per-table=0
  --innodb-flush-log-at-trx-commit=2 --character-set-server=utf8 --user=root)
neutron=(--config-file /etc/neutron/neutron.conf)

# start NAME COMMAND...
start() { "${@:2}" >> "/state/log/$1.log" 2>&1 & }

# start_main NAME MODULE: Debian puts some launchers in packages with heavy dependencies.
start_main() { start "$1" python3 -c "import sys; sys.argv[0] = '$1'; from $2 import main; main()"; }

# start_wsgi NAME PORT SCRIPT [OPTION...]: uwsgi closes each connection, so it must tell clients not to reuse it.
start_wsgi() {
  start "$1" uwsgi_python3 --http-socket "$api:$2" --wsgi-file "$3" --threads 4 \
    --need-app --buffer-size 65535 --add-header 'Connection: close' "${@:4}"
}

await() {
  local deadline=$((SECONDS + 600))
  until "$@" > /dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Gave up waiting for: $*"
      exit 1
    fi
    sleep 0.5
  done
}

await_http() { for port; do await curl -f "http://$api:$port"; done; }
sql() { mariadb --socket /run/mysqld.sock -Ne "$1"; }

start_stores() {
  start rabbitmq env HOME=/state RABBITMQ_MNESIA_BASE=/run/rabbitmq RABBITMQ_LOGS=- \
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1 +sbwt none +sbwtdcpu none +sbwtdio none' \
    /usr/lib/rabbitmq/bin/rabbitmq-server
  start memcached memcached --user=root --listen=127.0.0.1 --threads=1
  start mariadb eatmydata mariadbd "${mysql[@]}" --socket=/run/mysqld.sock --skip-networking \
    --skip-grant-tables --max-connections=500
  start_ovn_central
  await sql 'select 1'
}

start_keystone() { start_wsgi keystone 5001 /usr/bin/keystone-wsgi-public; }

start_apis() {
  start_wsgi placement 8778 /usr/bin/placement-api
  start neutron-server neutron-server "${neutron[@]}"
  start_main glance-api glance.cmd.api
  start_main nova-api nova.cmd.api_os_compute
}
