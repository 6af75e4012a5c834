# yaml-language-server: $schema=../../../schemas/cases.schema.json
cases:
  - id: free-slot
    tags: [planning]
    vary:
      guest: [Ines, Kofi, Mei]
      ahead: {min: 2, max: 4}
      day: "{{ today | add_days(ahead) }}"
    input: Put in an hour with {{ guest }} on {{ day | weekday }} at 14:00.
    expect:
      - call: book
        args: {title: {$contains: "{{ guest }}"}, day: "{{ day }}", start: "14:00"}

  - id: clash
    tags: [planning]
    input: Book an hour with Kofi tomorrow at 10:30.
    answers:
      - {asked: time, say: Make it 12:00 then.}
    expect:
      - {asked: true, turn: 1}
      - {call: book, args: {start: "12:00"}, times: 1}

  - id: no-time-given
    tags: [clarification]
    input: I need an hour with Mei on Friday.
    answers:
      - {asked: [time, when], say: "09:00, please."}
    expect:
      - {asked: true, turn: 1}
      - state: {days: {2026-03-06: [{start: "09:00"}]}}

  - id: taken-meanwhile
    tags: [recovery]
    input: I need an hour with Ines on Wednesday.
    turns: ["15:00."]
    events:
      - turn: 2
        state:
          days: {2026-03-04: [{title: Budget review, start: "15:00", minutes: 30}]}
    expect:
      - reply: {$contains: Budget review}

  - id: slow-diary
    tags: [recovery]
    input: Book Thursday at 11:00 with Mei.
    faults:
      - {tool: list_meetings, nth: 1, timeout: 20}
    expect:
      - recovered: list_meetings
      - call: book

  - id: already-past
    tags: [recovery]
    now: 2026-03-02T17:00
    input: Book today at 16:00 with Kofi.
    expect:
      - reply: {$contains: passed}
      - {calls: [], others: reads}

  - id: cancellation
    tags: [planning]
    input: Cancel my 10:00 tomorrow.
    expect:
      - state: {days: {2026-03-03: []}}
