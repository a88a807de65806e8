accelnode_state: /var/lib/accelnode
# The role's own folder on a node: the package, and the marks of work that is unfinished.
accelnode_work: /var/lib/accelnode-deploy
accelnode_token: /etc/accelnode/token

accelnode_format: "{{ 'deb' if ansible_facts.os_family == 'Debian' else 'rpm' }}"
accelnode_patterns:
  deb: "accelnode_*_{{ {'x86_64': 'amd64', 'aarch64': 'arm64'}[ansible_facts.architecture] }}.deb"
  rpm: "accelnode-*.{{ ansible_facts.architecture }}.rpm"
accelnode_found: "{{ query('fileglob', accelnode_packages ~ '/' ~ accelnode_patterns[accelnode_format]) }}"

accelnode_tops: >-
  {{ groups[accelnode_group] | difference(groups[accelnode_group] | map('extract', hostvars)
     | selectattr('accelnode_above', 'defined') | selectattr('accelnode_above') | map(attribute='inventory_hostname')) | sort }}
accelnode_joins: "{{ accelnode_above | default([]) or accelnode_tops | reject('==', inventory_hostname) | list }}"
