# yaml-language-server: $schema=../../../schemas/cases.schema.json
cases:
  - id: two-taps
    type: reasoning
    tags: [arithmetic, easy]
    input: >-
      One tap fills a bath in 12 minutes and another in 20. How many minutes do they take together?
      Put the number in \boxed{}.
    expect:
      - {answer: 7.5, match: numeric}
    reference:
      reply: <think>1/12 + 1/20 = 2/15.</think>They take \boxed{7.5} minutes.

  - id: handshakes
    type: reasoning
    tags: [counting, medium]
    input: >-
      Six couples meet. Everyone shakes hands once with everyone but their own partner. How many
      handshakes are there? End with one line, "Final answer: <number>".
    expect:
      - {answer: 60, match: final_answer, accept: [60 handshakes]}
    reference:
      reply: "There are 66 pairs, less 6 couples.\n\n**Final answer:** 60."

  - id: finishing-order
    type: reasoning
    tags: [logic, easy]
    input: >-
      Red, Green and Blue ran a race. Green was not last, and Red finished right after Blue. End
      with the three names from first to last.
    expect:
      - {answer: green blue red$, match: regex}
    reference:
      reply: "Blue and Red take two places in a row, and Green is not last: Green, Blue, Red."

  - id: two-dice
    type: reasoning
    tags: [counting, easy]
    input: What is the chance that two fair dice add up to 9? Give only a fraction in lowest terms.
    expect:
      - answer: 1/9
    reference:
      reply: $\frac{1}{9}$
