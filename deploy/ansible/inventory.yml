# Two nodes at level 0, and one below. List each node after those above it.
accelnode:
  hosts:
    node1:
      ansible_host: 192.0.2.1
    node2:
      ansible_host: 192.0.2.2
    node3:
      ansible_host: 192.0.2.3
      accelnode_above: [node1, node2]  # its primary, and then its alternate
  vars:
    accelnode_config: |
      [users.ann]
      weight = 3
