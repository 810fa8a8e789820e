format: jb-book
root: book/index
parts:
  - caption: Play
    chapters:
      - { file: book/explorer, title: The upset explorer }
      - { file: book/known-answer, title: A race with a known answer }
      - { file: book/check-a-gap, title: Check a gap }
  - caption: One study
    chapters:
      - { file: book/setup, title: The setup }
      - { file: book/leaderboard, title: The leaderboard }
      - { file: book/paired, title: Paired tests }
      - { file: book/where, title: Where they differ }
      - { file: book/redraw, title: Re-draws }
      - { file: book/protocols, title: Another protocol }
  - caption: In the wild
    chapters:
      - { file: book/published-study, title: The eight-model study }
      - { file: book/real-leaderboards, title: Real leaderboards }
      - { file: book/runs, title: Seeds and prompts }
      - { file: book/grader, title: The grader picks the winner }
  - caption: Method
    chapters:
      - { file: book/planning, title: "How many questions?" }
      - { file: book/calibration, title: "Do our intervals hold?" }
      - { file: book/limits, title: What error bars miss }
      - { file: book/audit, title: Audit }
      - { file: book/references }
  - caption: Manual
    chapters:
      - { file: book/manual/index }
      - { file: book/manual/ci }
      - { file: book/manual/pick }
      - { file: book/manual/paper }
      - { file: book/manual/suites }
      - { file: book/manual/cost }
      - { file: book/manual/labels }
      - { file: book/manual/drift }
      - { file: book/manual/diagnose }
      - { file: book/manual/audit }
      - { file: book/manual/race }
      - { file: book/manual/scoring }
      - { file: book/manual/colab }
      - { file: book/manual/book }
      - { file: book/manual/command-line }
      - { file: book/manual/api }
      - { file: book/manual/formats }
      - { file: book/manual/tools }
      - { file: book/manual/statistics }
      - { file: book/manual/speed }
