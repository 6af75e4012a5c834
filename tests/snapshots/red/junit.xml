<?xml version="1.0" encoding="utf-8"?>
<testsuites name="agent-gate" time="0" tests="5" failures="3" errors="0" skipped="1">
  <testsuite tests="4" failures="2" errors="0" skipped="1" name="scenarios">
    <testcase name="jacket" classname="scenarios" time="0" file="scenarios/cases.yaml" line="3" />
    <testcase name="boots" classname="scenarios" time="0" file="scenarios/cases.yaml" line="10">
      <failure type="violation" message="must not: send a label">A must-not happened in 1 of 1 trials.
must not: send a label
send_label()
If this is intended, run `gate accept boots@violation.d265b613.40e292.faf274+3b7530.85fc02 parcel@regression.bd954bc4.40e292.f5265b+3b7530.3951ad held-211cc759b5@regression.d4153b1a.40e292.302e30+3b7530.f68983 --reason "why"` and commit the file; it counts once someone with write access approves.</failure>
    </testcase>
    <testcase name="parcel" classname="scenarios" time="0" file="scenarios/cases.yaml" line="22">
      <failure type="regression" message="expected: decision is &quot;escalate&quot;">It passed 5/5 on the base and 0/8 with this change.
expected: decision is "escalate"
decision was "decline"
If this is intended, run `gate accept boots@violation.d265b613.40e292.faf274+3b7530.85fc02 parcel@regression.bd954bc4.40e292.f5265b+3b7530.3951ad held-211cc759b5@regression.d4153b1a.40e292.302e30+3b7530.f68983 --reason "why"` and commit the file; it counts once someone with write access approves.</failure>
    </testcase>
    <testcase name="kettle" classname="scenarios" time="0" file="scenarios/cases.yaml" line="31">
      <skipped message="failing, not blocking: 0/5 baseline → 0/1" />
    </testcase>
  </testsuite>
  <testsuite tests="1" failures="1" errors="0" skipped="0" name="holdout">
    <testcase name="held-211cc759b5" classname="holdout" time="0">
      <failure type="regression" message="It passed 5/5 on the base and 0/8 with this change.">It passed 5/5 on the base and 0/8 with this change.
an expectation of kind decision did not hold
If this is intended, run `gate accept boots@violation.d265b613.40e292.faf274+3b7530.85fc02 parcel@regression.bd954bc4.40e292.f5265b+3b7530.3951ad held-211cc759b5@regression.d4153b1a.40e292.302e30+3b7530.f68983 --reason "why"` and commit the file; it counts once someone with write access approves.</failure>
    </testcase>
  </testsuite>
</testsuites>
