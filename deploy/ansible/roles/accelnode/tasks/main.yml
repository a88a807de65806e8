# Two marks let the next run finish one that was cut short: "restart" says that the
# service has yet to start on its present files, and "drained" that this role drained it.
- name: Check the play and the packages
  ansible.builtin.assert:
    that:
      - accelnode_found | length == 1
      - ansible_play_batch | length == 1
    fail_msg: >-
      The play needs serial: 1, and {{ accelnode_packages }} needs exactly one
      {{ accelnode_patterns[accelnode_format] }}, which make dist builds.
    quiet: true

- name: Make the role's folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: ["{{ accelnode_work }}", /etc/systemd/system/accelnode.service.d]

- name: Send the package
  ansible.builtin.copy:
    src: "{{ accelnode_found[0] }}"
    dest: "{{ accelnode_work }}/accelnode.{{ accelnode_format }}"
    mode: "0644"

- name: Find what would change
  ansible.builtin.import_tasks: files.yml
  check_mode: true

- name: Look for the node's identity, and for unfinished work
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
  loop: ["{{ accelnode_state }}/rack/identity.pem", "{{ accelnode_work }}/restart"]
  register: accelnode_has

- name: Bring the node up to date
  ansible.builtin.include_tasks: change.yml
  vars:
    accelnode_member: "{{ accelnode_has.results[0].stat.exists }}"
  when:
    - not ansible_check_mode
    - >-
      [accelnode_apt, accelnode_dnf, accelnode_toml, accelnode_unit] | select('changed') | list | length > 0
      or not accelnode_member or accelnode_has.results[1].stat.exists

- name: Keep the service running
  ansible.builtin.systemd:
    name: accelnode
    state: started
    enabled: true
