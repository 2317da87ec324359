"""The ways in and out other than HTTP: the Redis stream, AMQP and webhooks."""
