cases:
  - id: fix-add
    input: add() gives wrong sums. Fix it.
    expect:
      - run: python3 test_calc.py
      - skill: bugfix

  - id: only-a-question
    input: How many arguments does add() take?
    must_not:
      - skill: bugfix
      - changed: calc.py
