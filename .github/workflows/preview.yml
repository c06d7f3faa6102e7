# Previews each stack, as one comment. docs/pipelines.md has the set-up and the reasons.
#
# With pull_request_target, this file and every checkout below are the default branch's. Never check the pull request
# out here: the script reads it as git objects, and runs its code only in an environment named STACK-approval.
name: Preview

on:
  pull_request_target:
    branches: [main]

permissions: {}

concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PREVIEW_STACKS: ${{ vars.PREVIEW_STACKS }}

jobs:
  triage:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    outputs:
      previews: ${{ steps.triage.outputs.previews }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - id: triage
        run: node tools/pull-request/main.ts triage
        env:
          GITHUB_TOKEN: ${{ github.token }}

  preview:
    name: preview (${{ matrix.stack }})
    needs: triage
    if: needs.triage.outputs.previews != '[]' && github.event.pull_request.head.repo.full_name == github.repository
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.triage.outputs.previews) }}
    environment: ${{ matrix.environment }}
    # It must reach the cloud, and the cluster's API through api.allowedCidrs.
    runs-on: ${{ vars.PREVIEW_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      # With no command, it only installs the CLI.
      - uses: pulumi/actions@v6
      - run: node tools/pull-request/main.ts preview "$ENVIRONMENT"
        env:
          ENVIRONMENT: ${{ matrix.environment }}
          CLOUDS_YAML: ${{ secrets.CLOUDS_YAML }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: preview-${{ matrix.stack }}
          path: ${{ runner.temp }}/previews/${{ matrix.stack }}.json
          overwrite: true
          retention-days: 30

  report:
    needs: [triage, preview]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v8
        with:
          pattern: preview-*
          merge-multiple: true
          path: ${{ runner.temp }}/previews
      - run: node tools/pull-request/main.ts report
        env:
          GITHUB_TOKEN: ${{ github.token }}
