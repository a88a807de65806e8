- name: Ask the node for its rack
  ansible.builtin.command: accelnode nodes --json --node {{ accelnode_state }}
  register: accelnode_before
  changed_when: false
  failed_when: false  # it may be new, or down
  when: accelnode_member

- name: Note what the node answered
  ansible.builtin.set_fact:
    accelnode_rack: "{{ accelnode_before.stdout | from_json if accelnode_before.rc | default(1) == 0 else {'self': '', 'nodes': []} }}"

# A node that an administrator drained gets no "drained" mark, and so stays drained.
- name: Mark the work as begun
  ansible.builtin.file:
    path: "{{ accelnode_work }}/{{ item }}"
    state: touch
    mode: "0644"
  loop: [restart, drained]
  when: item == 'restart' or accelnode_rack.nodes | selectattr('id', '==', accelnode_rack.self) | rejectattr('draining', 'defined') | list | length > 0

- name: Drain the node
  ansible.builtin.command: timeout {{ accelnode_drain_seconds }} accelnode drain --node {{ accelnode_state }}
  changed_when: true
  when: accelnode_rack.self != ''

- name: Change the files
  ansible.builtin.import_tasks: files.yml

- name: Give the service the boards that it names
  ansible.builtin.command: udevadm {{ item }}
  loop: [control --reload, trigger --settle --subsystem-match=usb --subsystem-match=vfio]
  changed_when: true
  when: accelnode_config is search('(?im)^ *boards')

- name: Admit the node
  ansible.builtin.include_tasks: admit.yml
  when: not accelnode_member

- name: Restart the service
  ansible.builtin.systemd:
    name: accelnode
    state: restarted
    daemon_reload: true

- name: Wait until the node sees as many others as before, and has its parent
  ansible.builtin.command: accelnode nodes --json --node {{ accelnode_state }}
  register: accelnode_after
  changed_when: false
  until:
    - accelnode_after.rc == 0
    - accelnode_now.nodes | rejectattr('absent', 'defined') | list | length >= accelnode_rack.nodes | rejectattr('absent', 'defined') | list | length
    - accelnode_self.level == 0 or 'parent' in accelnode_self
  vars:
    accelnode_now: "{{ accelnode_after.stdout | from_json }}"
    accelnode_self: "{{ accelnode_now.nodes | selectattr('id', '==', accelnode_now.self) | first }}"
  retries: 60
  delay: 2

- name: Let the node take work again
  ansible.builtin.command:
    cmd: accelnode drain --undo --node {{ accelnode_state }}
    removes: "{{ accelnode_work }}/drained"

- name: Remove the spent token, and the marks
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: ["{{ accelnode_token }}", "{{ accelnode_work }}/drained", "{{ accelnode_work }}/restart"]
