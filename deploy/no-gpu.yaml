# Goes on top of compose.yaml. Each inference worker runs the model itself, on the CPU.
services:
  inference:
    environment:
      ENI_ENGINE: embedded
  model:
    profiles: [gpu]
  vllm:
    profiles: [gpu]
