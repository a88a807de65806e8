- name: Install the .deb
  ansible.builtin.apt:
    deb: "{{ accelnode_work }}/accelnode.deb"
    allow_downgrade: true
    policy_rc_d: 101  # the role starts the service, once it is configured
  register: accelnode_apt
  when: accelnode_format == 'deb'

- name: Install the .rpm
  ansible.builtin.dnf:
    name: "{{ accelnode_work }}/accelnode.rpm"
    allow_downgrade: true
    disable_gpg_check: true  # it is unsigned, and came from the controller
  register: accelnode_dnf
  when: accelnode_format == 'rpm'

- name: Write the configuration
  ansible.builtin.copy:
    content: "# Written by the Ansible role accelnode.\n{{ accelnode_config }}"
    dest: /etc/accelnode/node.toml
    mode: "0644"
  register: accelnode_toml

- name: Write the node's place in the tree
  ansible.builtin.template:
    src: rack.conf.j2
    dest: /etc/systemd/system/accelnode.service.d/rack.conf
    mode: "0644"
  register: accelnode_unit
