import { Component, register, Task } from "shamal";

export function registerGuest(component: Component): void {
  register(component).stream("default").stream("side", ["value"]);
}

export function refuseIfAsked(task: Task): void {
  if (task.config.has("refuse")) throw new Error(task.config.get<string>("refuse"));
}
