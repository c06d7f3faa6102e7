# Runs the pull request's own code, so it has no secret. The live scenarios need the lab's host: see .ci/run.
name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: mamba-org/setup-micromamba@v2
      - name: Check the stack files
        run: for file in Pulumi.*.yaml; do npm run -s check -- "$file" > /dev/null; done
      - run: npm run -s lint
      - run: npm run -s typecheck
      - run: npm run -s reference -- --check
      - run: npm test
      - run: npm run -s test:package
