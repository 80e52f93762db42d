# Lets the gateway run projects. To use it, put this line in the .env beside this file:
#
#   COMPOSE_FILE=docker-compose.yml:docker-compose.projects.yml
#
# The gateway still runs as user 10001 on a read-only root, with no capabilities and no way to gain any.

x-sandbox: &sandbox
  build:
    target: projects
  security_opt:
    # Docker's default filter forbids the user namespace that bubblewrap makes.
    - seccomp=packaging/seccomp.json
    # Docker's AppArmor profile forbids every mount, even inside that namespace.
    - apparmor=unconfined
    # The kernel gives a sandbox no /proc of its own while parts of the container's are covered.
    - systempaths=unconfined

services:
  sayso: *sandbox
  sayso-postgres: *sandbox
