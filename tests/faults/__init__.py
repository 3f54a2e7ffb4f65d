"""Drives a real server through its public interface while faults befall it, and checks that nothing is lost."""
