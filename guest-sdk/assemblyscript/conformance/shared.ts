import { Component, register, Streams, Task } from "shamal";

export function registerGuest(component: Component): Streams {
  return register(component).stream("default").stream("side", ["value"]);
}

export function refuseIfAsked(task: Task): void {
  if (task.config.has("refuse")) throw new Error(task.config.get<string>("refuse"));
}
