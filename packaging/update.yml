# Installs the packages in dist/ on many devices, a few at a time:
#     ansible-playbook -i devices.ini packaging/update.yml
- name: Update listenstick
  hosts: all
  become: true
  serial: [1, "20%"]
  max_fail_percentage: 0
  tasks:
    - name: Copy the package for this device's release
      ansible.builtin.copy:
        src: "{{ lookup('fileglob', folder ~ '/listenstick_*.deb') }}"
        dest: /var/cache/listenstick.deb
        mode: "0644"
      vars:
        folder: "{{ dist | default(playbook_dir ~ '/../dist') }}/{{ ansible_facts.distribution_release }}"

    # Ansible's apt module would first fetch python3-apt, and a plant's network may not allow that.
    - name: Install it
      ansible.builtin.command: apt-get install --yes --allow-downgrades /var/cache/listenstick.deb
      register: apt
      changed_when: "'Setting up listenstick' in apt.stdout"
      environment:
        LC_ALL: C.UTF-8

    - name: Go no further unless its monitor runs
      ansible.builtin.command: systemctl is-active listenstick
      changed_when: false
