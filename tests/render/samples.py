"""A diagram of each common kind."""

DIAGRAMS = {
    "flowchart": """flowchart LR
  Q([Question]) --> G[Gateway]
  G --> A{Needs a picture?}
  subgraph Workers
    A -- yes --> R[Render worker]
    R --> C[(Cache)]
  end
  A -- no --> S[Send the answer]
  R --> S""",
    "sequence": """sequenceDiagram
  actor Member
  Member->>Gateway: Compare three databases
  Gateway->>+Agent: question
  loop each table
    Agent->>Render: draw
    Render-->>Agent: PNG
  end
  Note over Agent,Render: cached by content
  Agent-->>-Gateway: reply""",
    "class": """classDiagram
  direction LR
  Engine <|-- Merman
  Engine <|-- Browser : implements
  class Engine {
    +String name
    +draw(source) bytes
  }""",
    "state": """stateDiagram-v2
  direction LR
  [*] --> Waiting
  Waiting --> Running: claimed
  Running --> Waiting: lease lost
  Running --> Done
  Done --> [*]""",
    "er": """erDiagram
  direction LR
  MEMBER ||--o{ TURN : asks
  TURN {
    int id PK
    string question
    string answer
  }""",
    "gantt": """gantt
  title Launch
  dateFormat YYYY-MM-DD
  axisFormat %d %b
  section Build
  Design :done, a, 2025-03-03, 7d
  Code :active, b, after a, 12d
  section Ship
  Test :crit, c, after b, 6d
  Release :after c, 4d""",
    "pie": """pie title Where the time goes
  "Model" : 70
  "Discord" : 20
  "Drawing" : 10""",
    "mindmap": """mindmap
  root((Kibitz))
    Chat
      Threads
    Pictures
      Tables
      Diagrams
    Voice""",
    "scripts": """flowchart LR
  A[你好世界] --> B[مرحبا بالعالم] --> C[नमस्ते दुनिया]
  D[Привет 🎉] --> E[שלום עולם] --> F[สวัสดี]""",
}


def numbered_table(rows, columns=2):
    header = [f"Column {column}" for column in range(columns)]
    body = [[f"row {row}"] * columns for row in range(rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * columns, *body))
