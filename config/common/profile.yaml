# Flow injection on every kind of motion. docs/kinds.md says what has been measured of it.

variants:
  flow_kinds:
    name: Flow injection, all kinds
    parent: flow
    kinds: {scenes: 540}
    training: {flow_details: true}
