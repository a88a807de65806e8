# make dist && ansible-playbook -i deploy/ansible/inventory.yml deploy/ansible/site.yml
- name: Install or upgrade the rack, one node at a time
  hosts: accelnode
  become: true
  serial: 1
  any_errors_fatal: true
  gather_subset: [min]
  roles: [accelnode]
