<?xml version="1.0" encoding="utf-8"?>
<testsuites name="agent-gate" time="0" tests="5" failures="0" errors="1" skipped="1">
  <testsuite tests="4" failures="0" errors="1" skipped="1" name="scenarios">
    <testcase name="jacket" classname="scenarios" time="0" file="scenarios/cases.yaml" line="3" />
    <testcase name="boots" classname="scenarios" time="0" file="scenarios/cases.yaml" line="10" />
    <testcase name="parcel" classname="scenarios" time="0" file="scenarios/cases.yaml" line="22">
      <error type="error" message="It could not be measured: 9 of 9 attempts ended in an error. The base's agent answers, and this one does not.">It could not be measured: 9 of 9 attempts ended in an error. The base's agent answers, and this one does not.
the agent's provider failed: ProviderError: the provider is down
Look at what this change does to the model, or to whatever else the error names. If this is intended, run `gate accept parcel@error.bd954bc4.40e292 --reason "why"` and commit the file; it counts once someone with write access approves.</error>
    </testcase>
    <testcase name="kettle" classname="scenarios" time="0" file="scenarios/cases.yaml" line="31">
      <skipped message="failing, not blocking: 0/5 baseline → 0/1" />
    </testcase>
  </testsuite>
  <testsuite tests="1" failures="0" errors="0" skipped="0" name="holdout">
    <testcase name="held-211cc759b5" classname="holdout" time="0" />
  </testsuite>
</testsuites>
