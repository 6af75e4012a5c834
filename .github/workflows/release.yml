# A tag such as v1.2.3 publishes the image, and moves v1 to a commit whose action pulls that image
# by its digest instead of building it. The package must be made public once, in its settings.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
concurrency:
  group: release
jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to move the major tag
      packages: write # to publish the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Run the tests
        run: make test
      - name: Build the image, which must know the tag's version
        run: |
          docker build --tag gate --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm gate --version)" = "gate ${GITHUB_REF_NAME#v}"
      - name: Publish the image
        id: image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker tag gate "$name"
          docker push "$name"
          # Docker may list the digest under the local name first.
          listed=$(docker inspect --format '{{index .RepoDigests 0}}' "$name")
          echo "pinned=${name%:*}@${listed#*@}" >> "$GITHUB_OUTPUT"
      - name: Move the major tag, once anyone can pull the image
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ steps.image.outputs.pinned }}
        run: |
          docker logout ghcr.io
          docker pull "$IMAGE"
          gh auth setup-git
          .ci/move-major-tag "$GITHUB_REF_NAME" "$IMAGE"
      - name: Write the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          .venv/bin/python -m pip wheel --quiet --no-deps --wheel-dir dist .
          gh release create "$GITHUB_REF_NAME" dist/*.whl --verify-tag --generate-notes
