galaxy_info:
  author: The accelnode authors
  description: Installs accelnode, forms a rack, and upgrades it one drained node at a time
  license: MIT
  min_ansible_version: "2.14"
dependencies: []
