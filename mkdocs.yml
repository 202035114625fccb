site_name: pplbench
site_description: "Compare probabilistic programming languages: same model, right answer, then speed"
theme: readthedocs
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - race.md
  - suites.md
  - your-model.md
  - Experiments:
      - spec.md
      - data.md
      - large-studies.md
      - from-ppl-bench.md
  - Results:
      - suite-results.md
      - results.md
      - metrics.md
      - verdicts.md
      - references.md
      - compare.md
      - equal-terms.md
      - report.md
      - run-folder.md
  - Models:
      - models.md
      - targets.md
      - real-posteriors.md
      - pfc.md
      - pfc-library.md
      - posteriordb.md
  - PPLs and samplers:
      - ppls/stan.md
      - ppls/pymc.md
      - ppls/pyro.md
      - ppls/numpyro.md
      - ppls/jags.md
      - ppls/beanmachine.md
      - samplers.md
  - Extending:
      - extending/sampler.md
      - extending/model.md
      - extending/ppl.md
      - extending/recipes.md
      - extending/testing.md
      - extending/versions.md
      - api.md
  - The project:
      - benchmarks.md
      - architecture.md
      - contributing.md
