# Written by `buildcfg ci`. It builds what ck.toml selects, and makes a package index of it.
# Protect the tags v*: protected branches and tags share caches only with each other.
stages: [plan, kernels]

plan:
  stage: plan
  image: python:3.12
  script:
    - python -m pip install -r .ck-ci/requirements.txt
    - python -m buildcfg matrix --format gitlab > kernels.yml
  artifacts:
    paths: [kernels.yml]

kernels:
  stage: kernels
  trigger:
    include:
      - artifact: kernels.yml
        job: plan
    strategy: depend
