# A tag such as v1.2.3 publishes the image for amd64 and arm64 under one manifest. It then moves v1
# to a commit whose action pulls the image by that manifest's digest instead of building it.
# The package must be made public once, in its settings.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
concurrency:
  group: release
jobs:
  test:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: make test

  image:
    needs: test
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-latest }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write # to publish the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build the image, which must know the tag's version and run the starter gate
        run: |
          docker build --tag gate --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm gate --version)" = "gate ${GITHUB_REF_NAME#v}"
          for command in init check; do
            docker run --rm --volume starter:/work --workdir /work gate "$command"
          done
      - name: Publish it under its architecture's name
        env:
          GH_TOKEN: ${{ github.token }}
          ARCHITECTURE: ${{ matrix.architecture }}
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$ARCHITECTURE
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker tag gate "$name"
          docker push "$name"

  release:
    needs: image
    runs-on: ubuntu-latest
    permissions:
      contents: write # to move the major tag
      packages: write # to publish the manifest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Publish both images under one manifest
        id: image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          name=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
          quoted=$(docker buildx imagetools inspect --format '{{json .Manifest.Digest}}' "$name")
          echo "pinned=${name%:*}@${quoted//\"/}" >> "$GITHUB_OUTPUT"
      - name: Move the major tag, once anyone can pull both images
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ steps.image.outputs.pinned }}
        run: |
          docker logout ghcr.io
          for architecture in amd64 arm64; do
            docker pull --platform "linux/$architecture" "$IMAGE"
            docker rmi "$IMAGE" # Docker may keep only one image for a digest.
          done
          gh auth setup-git
          .ci/move-major-tag "$GITHUB_REF_NAME" "$IMAGE"
      - name: Write the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          python3 -m pip wheel --quiet --no-deps --wheel-dir dist .
          gh release create "$GITHUB_REF_NAME" dist/*.whl --verify-tag --generate-notes
