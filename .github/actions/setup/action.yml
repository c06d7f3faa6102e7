name: Set up
description: Installs Node.js and the dependencies of what is checked out
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 26
        # A preview shares the default branch's cache, and may run a pull request's code.
        package-manager-cache: false
    - run: npm ci --ignore-scripts --no-audit --no-fund
      shell: bash
