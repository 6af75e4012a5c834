# yaml-language-server: $schema=../../../schemas/cases.schema.json
cases:
  - id: run-lengths
    type: coding
    tags: [strings, easy]
    input: >-
      Write runs(text), which returns a list of (character, count) pairs, one for each run of
      equal characters.
    expect:
      - code:
          - assert runs("aaab") == [("a", 3), ("b", 1)]
          - assert runs("abba") == [("a", 1), ("b", 2), ("a", 1)]
          - assert runs("x") == [("x", 1)]
          - assert runs("") == []
    reference:
      reply: |
        ```python
        from itertools import groupby

        def runs(text):
            return [(letter, len(list(run))) for letter, run in groupby(text)]
        ```

  - id: split-the-bill
    type: coding
    tags: [arithmetic, easy]
    input: >-
      Write split(cents, people), which returns each person's share in whole cents, as even as can
      be and largest first. It raises ValueError if there are no people.
    notes: The sum is tested apart, since rounding each share is the usual way to lose a cent.
    expect:
      - code:
          - assert split(1000, 3) == [334, 333, 333]
          - assert all(sum(split(cents, 7)) == cents for cents in range(100))
          - |
            try:
                split(5, 0)
            except ValueError:
                pass
            else:
                raise AssertionError("no ValueError")
    reference:
      reply: |
        ```python
        def split(cents, people):
            if people < 1:
                raise ValueError("there is nobody to pay")
            share, rest = divmod(cents, people)
            return [share + (index < rest) for index in range(people)]
        ```

  - id: stairs-in-good-time
    type: coding
    tags: [algorithms, medium]
    input: Write ways(n), the number of ways to climb n stairs taking one, two or three at a time.
    notes: Plain recursion is right for small n and never ends for 80.
    expect:
      - code:
          - assert [ways(n) for n in range(1, 6)] == [1, 2, 4, 7, 13]
          - assert ways(80) == ways(79) + ways(78) + ways(77)
        seconds: 5
    reference:
      reply: |
        ```python
        def ways(n):
            two_below, one_below, here = 0, 0, 1
            for _ in range(n):
                two_below, one_below, here = one_below, here, two_below + one_below + here
            return here
        ```
