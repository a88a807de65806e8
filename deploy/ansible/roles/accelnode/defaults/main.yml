# The folder on the controller that `make dist` filled.
accelnode_packages: "{{ role_path }}/../../../../dist"
# The inventory's group of all the rack's nodes.
accelnode_group: accelnode
# The text of /etc/accelnode/node.toml.
accelnode_config: ""
# The address to listen on. Empty means all.
accelnode_listen: ""
# How long a node may take to drain.
accelnode_drain_seconds: 3600

# Nodes read these three of each other, so set them in the inventory, not in a play.
#   accelnode_above     the hosts above this one, the primary first. None means level 0.
#   accelnode_address   how other nodes reach it. The default is ansible_host, or else its name.
#   accelnode_port      the first of its four ports. The default is 7410.
