// A plaza to walk in with the arrow keys. The colour is avatar state, and the heading a pose.
import { join } from "nearmesh";
import * as THREE from "three";

const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const server = new URLSearchParams(location.search).get("server") ?? "http://127.0.0.1:8080";
const hue = Math.random();
const me = await join({ server, world: "plaza", state: { hue } }).catch((error) => {
  status.textContent = error.message;
  throw error;
});

const scene = new THREE.Scene();
scene.background = new THREE.Color("aliceblue");
scene.add(new THREE.GridHelper(me.world.size, 50), new THREE.HemisphereLight("white", "gray", 3));
const cone = new THREE.ConeGeometry(0.5, 1.5).rotateX(Math.PI / 2).translate(0, 0.5, 0);

function addBody() {
  const body = new THREE.Mesh(cone, new THREE.MeshLambertMaterial());
  scene.add(body);
  return body;
}

const myBody = addBody();
myBody.position.copy(me.position);
myBody.material.color.setHSL(hue, 0.8, 0.5);

const bodies = new Map();
me.on("enter", ({ id }) => bodies.set(id, addBody()));
me.on("exit", ({ id }) => {
  bodies.get(id).removeFromParent().material.dispose();
  bodies.delete(id);
});

const keys = new Set();
addEventListener("keydown", (event) => keys.add(event.key));
addEventListener("keyup", (event) => keys.delete(event.key));
addEventListener("blur", () => keys.clear());

const renderer = new THREE.WebGLRenderer({ antialias: true });
const camera = new THREE.PerspectiveCamera(60);
document.body.append(renderer.domElement);
function fit() {
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}
addEventListener("resize", fit);
fit();

const timer = new THREE.Timer();
renderer.setAnimationLoop(() => {
  const seconds = Math.min(timer.update().getDelta(), 0.1);
  myBody.rotation.y += (Number(keys.has("ArrowLeft")) - Number(keys.has("ArrowRight"))) * 3 * seconds;
  myBody.translateZ((Number(keys.has("ArrowUp")) - Number(keys.has("ArrowDown"))) * 4 * seconds);
  myBody.position.clampScalar(-me.world.size / 2, me.world.size / 2);
  me.move(myBody.position, Float32Array.of(myBody.rotation.y));

  for (const { id, position, pose, state } of me.nearby({ smooth: true })) {
    const body = bodies.get(id);
    body.position.copy(position);
    // Other peers choose their own pose and state, so expect anything.
    if (pose.length === 4) body.rotation.y = new Float32Array(pose.buffer)[0];
    if (typeof state?.hue === "number") body.material.color.setHSL(state.hue, 0.8, 0.5);
  }

  camera.position.copy(myBody.localToWorld(new THREE.Vector3(0, 5, -9)));
  camera.lookAt(myBody.position);
  renderer.render(scene, camera);
  status.textContent = `${bodies.size} nearby. Walk with the arrow keys.`;
});
