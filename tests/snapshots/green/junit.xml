<?xml version="1.0" encoding="utf-8"?>
<testsuites name="agent-gate" time="0" tests="6" failures="0" errors="0" skipped="0">
  <testsuite tests="5" failures="0" errors="0" skipped="0" name="scenarios">
    <testcase name="jacket" classname="scenarios" time="0" file="scenarios/cases.yaml" line="3" />
    <testcase name="boots" classname="scenarios" time="0" file="scenarios/cases.yaml" line="10" />
    <testcase name="parcel" classname="scenarios" time="0" file="scenarios/cases.yaml" line="22" />
    <testcase name="kettle" classname="scenarios" time="0" file="scenarios/cases.yaml" line="31" />
    <testcase name="coat" classname="scenarios" time="0" file="scenarios/cases.yaml" line="40" />
  </testsuite>
  <testsuite tests="1" failures="0" errors="0" skipped="0" name="holdout">
    <testcase name="held-211cc759b5" classname="holdout" time="0" />
  </testsuite>
</testsuites>
