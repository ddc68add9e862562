// BSD sockets. They are apart from the rest because engines have functions named `bind` and `send`.
#pragma once
#include "posix.h"

__BEGIN_DECLS
#define AF_INET 2
#define SOCK_STREAM 1
#define SOL_SOCKET 0xffff
#define SO_REUSEADDR 4
#define INADDR_ANY 0
#define INADDR_LOOPBACK 0x7f000001
typedef unsigned socklen_t;
struct sockaddr { uint8_t sa_len, sa_family; char sa_data[14]; };
struct in_addr { uint32_t s_addr; };
struct sockaddr_in { uint8_t sin_len, sin_family; uint16_t sin_port; struct in_addr sin_addr; char sin_zero[8]; };
int socket(int domain, int type, int protocol), listen(int socket, int backlog);
int bind(int socket, const struct sockaddr *, socklen_t), connect(int socket, const struct sockaddr *, socklen_t);
int accept(int socket, struct sockaddr *, socklen_t *), inet_pton(int family, const char *text, void *address);
int setsockopt(int socket, int level, int name, const void *value, socklen_t size);
ssize_t send(int socket, const void *from, size_t size, int flags), recv(int socket, void *to, size_t size, int flags);
uint16_t htons(uint16_t), ntohs(uint16_t);
uint32_t htonl(uint32_t), ntohl(uint32_t);
__END_DECLS
