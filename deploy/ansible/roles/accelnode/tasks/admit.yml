- name: Look for the rack's authority at level 0
  ansible.builtin.stat:
    path: "{{ accelnode_state }}/rack/authority.pem"
    get_checksum: false
  delegate_to: "{{ item }}"
  loop: "{{ accelnode_tops }}"
  ignore_unreachable: true
  register: accelnode_looked

- name: Note who can admit it
  ansible.builtin.set_fact:
    accelnode_admitters: "{{ accelnode_looked.results | selectattr('stat', 'defined') | selectattr('stat.exists') | map(attribute='item') | list }}"

- name: Make a new rack
  when: accelnode_admitters | length == 0
  block:
    # Otherwise a node that lost its disk could start a second rack.
    - name: Check that there is no rack yet
      ansible.builtin.assert:
        that:
          - inventory_hostname in accelnode_tops
          - accelnode_looked.results | rejectattr('stat', 'defined') | list | length == 0
        fail_msg: No node at level 0 answers with the rack's keys. List those nodes first, and see that they are up.
        quiet: true

    - name: Make the state directory
      ansible.builtin.file:
        path: "{{ accelnode_state }}"
        state: directory
        owner: accelnode
        group: accelnode
        mode: "0711"

    - name: Make the authority
      ansible.builtin.command: runuser -u accelnode -- accelnode cluster init --state {{ accelnode_state }}
      changed_when: true

- name: Hand the node a token
  when: accelnode_admitters | length > 0
  no_log: true
  block:
    - name: Make the token
      ansible.builtin.command: accelnode cluster token --state {{ accelnode_state }} -o - {{ '--top' if inventory_hostname in accelnode_tops else '' }}
      delegate_to: "{{ accelnode_admitters[0] }}"
      register: accelnode_made
      changed_when: true

    - name: Write the token
      ansible.builtin.copy:
        content: "{{ accelnode_made.stdout }}\n"
        dest: "{{ accelnode_token }}"
        owner: accelnode
        mode: "0600"
