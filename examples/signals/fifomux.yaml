rules:
  - match: signals
    help: Signals, by number and by the program that sent them
