name: accuracy
on: pull_request

jobs:
  limits:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # The variable names the git repository that you take lastbit from.
      - run: cargo install --locked --git "$LASTBIT_REPOSITORY" lastbit
        env:
          LASTBIT_REPOSITORY: ${{ vars.LASTBIT_REPOSITORY }}
      # A reviewer accepts a recorded raise by labelling the pull request.
      - run: lastbit check --base "$BASE" $ALLOW --junit lastbit.xml
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          ALLOW: ${{ contains(github.event.pull_request.labels.*.name, 'raises-a-limit') && '--allow-raise' || '' }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit
          path: lastbit.xml
