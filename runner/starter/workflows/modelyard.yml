# Plans a fleet on each pull request, and converges on it after a merge.
# Set MODELYARD_SOURCE below, and give the `production` environment the secrets that `apply` names.
name: modelyard

on:
  pull_request:
    paths: ["conf/**", constraints.txt, requirements-light.txt]
  push:
    branches: [main]
    paths: ["conf/**", constraints.txt, requirements-light.txt]

permissions:
  contents: read

env:
  FLEET: production
  # What pip should install, such as git+https://your.host/modelyard@TAG. Write it between the quotes:
  # a repository variable also works, but a pull request from a fork is given none.
  MODELYARD_SOURCE: ${{ vars.MODELYARD_SOURCE || '' }}

jobs:
  plan:  # gets no secret: a pull request's files are not yet trusted
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - name: Install without torch  # for all of Modelyard, leave out --no-deps
        run: |
          : "${MODELYARD_SOURCE:?Set it in .github/workflows/modelyard.yml}"
          pip install --no-compile --constraint constraints.txt --requirement requirements-light.txt
          pip install --constraint constraints.txt --no-deps "$MODELYARD_SOURCE"
      - run: modelyard check
      - name: Plan
        id: plan
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          modelyard plan "fleet=$FLEET" --base "$BASE" --format markdown > "$RUNNER_TEMP/plan.md" || status=$?
          [ "$status" = 0 ] || printf '\n**This cannot run.** The log of the check says why.\n' >> "$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - name: Comment
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/plan.md"

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 180
    environment: production
    concurrency: {group: modelyard-apply, cancel-in-progress: false}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - name: Install without torch  # for all of Modelyard, leave out --no-deps
        run: |
          : "${MODELYARD_SOURCE:?Set it in .github/workflows/modelyard.yml}"
          pip install --no-compile --constraint constraints.txt --requirement requirements-light.txt
          pip install --constraint constraints.txt --no-deps "$MODELYARD_SOURCE"
      - name: Converge
        env:
          MODELYARD_DATABASE_URL: ${{ secrets.MODELYARD_DATABASE_URL }}
          MODELYARD_ADMIN_TOKEN: ${{ secrets.MODELYARD_ADMIN_TOKEN }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          : "${MODELYARD_DATABASE_URL:?Add this secret to the production environment}"
          : "${KUBECONFIG_TEXT:?Add the secret KUBECONFIG to the production environment}"
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          printenv KUBECONFIG_TEXT > "$KUBECONFIG"
          modelyard "fleet=$FLEET" --prune
