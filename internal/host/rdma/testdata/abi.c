/* Prints commands and responses as the kernel's own headers lay them out. abi_linux_test.go runs it. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_netlink.h>

#define RESPONSE 0x1122334455667788
#define UID 0x0102030405060708
#define ID 0x0a0b0c0d

static void hex(const void *p, size_t n)
{
	for (size_t i = 0; i < n; i++)
		printf("%02x", ((const unsigned char *)p)[i]);
}

#define SHOW(name, v) (printf("%s ", name), hex(&v, sizeof v), puts(""))
#define COMMAND(name, number, v, out) do { \
	struct rdma_ucm_cmd_hdr h = {RDMA_USER_CM_CMD_##number, sizeof v, out}; \
	printf("%s ", name), hex(&h, sizeof h), hex(&v, sizeof v), puts(""); \
} while (0)

static void address(struct sockaddr_in6 *slot, const char *text, int scope)
{
	struct sockaddr_in v4 = {.sin_family = AF_INET};
	if (inet_pton(AF_INET, text, &v4.sin_addr) == 1)
		memcpy(slot, &v4, sizeof v4);
	else if (inet_pton(AF_INET6, text, &slot->sin6_addr) == 1)
		slot->sin6_family = AF_INET6, slot->sin6_scope_id = scope;
}

static void resolve(const char *name, const char *from, const char *to, int scope)
{
	struct rdma_ucm_resolve_ip r = {.id = ID, .timeout_ms = 1500};
	address(&r.src_addr, from, scope);
	address(&r.dst_addr, to, scope);
	COMMAND(name, RESOLVE_IP, r, 0);
}

int main(void)
{
	static struct rdma_ucm_create_id create = {.uid = UID, .response = RESPONSE, .ps = RDMA_PS_UDP};
	static struct rdma_ucm_destroy_id destroy = {.response = RESPONSE, .id = ID};
	static struct rdma_ucm_resolve_route route = {.id = ID, .timeout_ms = 1500};
	static struct rdma_ucm_query query = {.response = RESPONSE, .id = ID};
	static struct rdma_ucm_connect connect = {.conn_param.valid = 1, .id = ID};
	static struct rdma_ucm_get_event get = {.response = RESPONSE};
	static struct rdma_ucm_event_resp event = {.uid = UID, .id = ID, .event = 7, .status = -110};
	static struct rdma_ucm_query_route_resp path = {.ib_route[0].dgid = "0123456789abcdef"};
	static __u32 netlink[] = {
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_PORT_GET),
		RDMA_NLDEV_ATTR_DEV_INDEX, RDMA_NLDEV_ATTR_DEV_NAME, RDMA_NLDEV_ATTR_PORT_INDEX, RDMA_NLDEV_ATTR_NDEV_INDEX,
	};

	COMMAND("create", CREATE_ID, create, sizeof(struct rdma_ucm_create_id_resp));
	COMMAND("destroy", DESTROY_ID, destroy, sizeof(struct rdma_ucm_destroy_id_resp));
	resolve("ipv4", "192.0.2.1", "192.0.2.11", 0);
	resolve("unbound", "", "192.0.2.11", 0);
	resolve("ipv6", "2001:db8::1", "2001:db8::11", 0);
	resolve("link-local", "fe80::1", "fe80::11", 5);
	COMMAND("route", RESOLVE_ROUTE, route, 0);
	COMMAND("query", QUERY_ROUTE, query, sizeof path);
	COMMAND("connect", CONNECT, connect, 0);
	COMMAND("get", GET_EVENT, get, sizeof event);
	SHOW("event", event);
	SHOW("path", path);
	SHOW("netlink", netlink);
	return 0;
}
