job "swarmdeck" {
  group "ticket" {
    task "agent" {
      driver = "raw_exec"

      config {
        command = "swarmdeck"
        args    = ["node"]
      }

      # Time to end the agent and save its work.
      kill_timeout = "25s"

      # The least that a ticket asks for.
      resources {
        cpu    = 500
        memory = 1024
      }
    }
  }
}
