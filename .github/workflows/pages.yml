# Publishes the book once its tests have passed. In the repository's settings, set Pages > Source to "GitHub Actions".
name: Pages
on:
  workflow_run:
    workflows: [CI]
    types: [completed]
permissions:
  contents: read
# By event, or the skipped run of a pull request would cancel one that is waiting to publish.
concurrency: pages-${{ github.event.workflow_run.event }}
jobs:
  build:
    # Here github.sha is always the tip of the default branch. It must be the very commit that passed.
    if: >-
      github.event.workflow_run.conclusion == 'success'
      && github.event.workflow_run.event == 'push'
      && github.event.workflow_run.head_sha == github.sha
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: make book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: _build/html/_notebooks
  # The Colab buttons open these copies of the chapters, which install the package. Each run replaces the branch.
  colab:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - run: git switch --orphan colab-notebooks
      - uses: actions/download-artifact@v4
        with:
          name: notebooks
      - run: |
          git add --all
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Publish the notebooks of $GITHUB_SHA"
          git push --force origin colab-notebooks
  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
