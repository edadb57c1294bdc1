# Copy this to .github/workflows/, and labs/ and provision.sh to the top of your repository.
name: labs
on: [push, pull_request]
permissions:
  contents: read
jobs:
  labs:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install arpflux
        run: go install github.com/arpflux/arpflux/cmd/arpflux@latest # pin a version
      # Ubuntu's AppArmor gives a user namespace no privilege. The other way is to run under sudo.
      - name: Allow user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Load the modules that a lab is made of
        run: sudo modprobe -a veth bridge
      - name: Run the scenarios
        run: arpflux sim run labs/*.yaml --junit labs.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: labs
          path: labs.xml
