package gateway

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/sluice/sluice/audit"
	"github.com/sluice/sluice/client"
)

// A check lets a call go on, or returns why not.
type check func(*call) error

type route struct {
	method, path string
	event        audit.Label
	checks       []check // after the host and the origin
	handle       func(*call) (any, error)
}

func (g *Gateway) routes() []route {
	keyed := []check{g.checkRate, checkKey}
	return slices.Concat([]route{
		{http.MethodPost, "/query", "rag_query", keyed, g.query},
		{http.MethodPost, "/search", "search", keyed, g.search},
		{http.MethodPost, "/why", "why", keyed, g.why},
		{http.MethodPost, "/index/build", "index_build_requested", []check{g.checkRate, checkBuilder}, g.indexBuild},
		{http.MethodGet, "/index/status", "index_status", nil, g.indexStatus},
		{http.MethodGet, "/health", "health", nil, g.health},
		{http.MethodGet, "/", "about", nil, g.about},
	}, g.soulRoutes(), g.memoryRoutes())
}

// gin's mode is a global, and its default prints to standard output.
var releaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

func (g *Gateway) mount() *gin.Engine {
	releaseMode()
	e := gin.New()
	e.RedirectTrailingSlash = false // gin would send the redirect itself, unrecorded
	e.HandleMethodNotAllowed = true
	for _, r := range g.routes() {
		e.Handle(r.method, r.path, g.serve(r))
		if r.method == http.MethodGet {
			e.HEAD(r.path, g.serve(r))
		}
	}
	limited := []check{g.checkRate}
	e.NoRoute(g.serve(route{event: "unknown_route", checks: limited, handle: g.notFound}))
	e.NoMethod(g.serve(route{event: "unknown_route", checks: limited, handle: otherMethod}))
	return e
}

func (g *Gateway) routeNames() []string {
	var names []string
	for _, r := range g.routes() {
		names = append(names, r.method+" "+r.path)
	}
	return names
}

func (g *Gateway) about(*call) (any, error) {
	return struct {
		Name    string   `json:"name"`
		About   string   `json:"about"`
		Version string   `json:"version"`
		Routes  []string `json:"routes"`
	}{
		"sluice",
		`Sluice answers questions from a folder of documents, with checked citations. ` +
			`Post a question to /query, or run 'sluice ask'. See docs/api.md.`,
		g.version,
		g.routeNames(),
	}, nil
}

func (g *Gateway) notFound(*call) (any, error) {
	return nil, refuse(client.CodeNotFound, "There is no such route. The routes are %s.", strings.Join(g.routeNames(), ", "))
}

// otherMethod answers a path's other methods. gin has set Allow by now.
func otherMethod(c *call) (any, error) {
	h := c.Writer.Header()
	if c.Request.Method == http.MethodOptions && h.Get(allowOrigin) != "" {
		// A listed origin's browser asks before it sends a key or JSON.
		h.Set("Access-Control-Allow-Methods", h.Get("Allow"))
		h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
		h.Set("Access-Control-Max-Age", "600")
		c.record.Event = "preflight"
		return struct{}{}, nil
	}
	return nil, refuse(client.CodeMethodNotAllowed, "This route does not take that method. Use %s.", strings.ReplaceAll(h.Get("Allow"), ", ", " or "))
}
