"""A Slack bot that investigates LLM servers, then applies and proves approved fixes."""
